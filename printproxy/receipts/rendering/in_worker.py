"""The worker's side of rendering a job."""

import hashlib

from printproxy.receipts.rendering.task import RenderResult, RenderTask
from printproxy.system.errors import PrintProxyError
from printproxy.system.rpc import Message
from renderers.job import advance, after_restart, render


def render_job(asked: Message) -> Message:
    task, (data, carry) = RenderTask.model_validate(asked.fields["task"]), asked.attached
    if hashlib.sha256(data).hexdigest() != task.sha256:
        raise PrintProxyError("the RAW is missing or contradicts the ledger")
    if task.after_restart:
        carry = after_restart(carry)
    if modes := bytes.fromhex(task.modes_hex):
        carry = advance(modes, task.options, carry, new_connection=True)
    is_new = task.new_connection and not modes
    if task.outputs is None:
        return Message({}, [advance(data, task.options, carry, new_connection=is_new)])

    rendering = render(data, task.options, carry, new_connection=is_new)
    status, errors, copies = rendering.status, list(rendering.warnings), {}
    for output in task.outputs if rendering.prints else set(task.outputs) & {"dump"}:
        try:
            content = getattr(rendering, output)()
        except Exception as error:  # the clean text is worth having without the PDF
            status = "failed"
            errors.append(f"{output}: {type(error).__name__}")
        else:
            copies[output] = content.encode() if isinstance(content, str) else content
    details = {key: value for key, value in rendering.summary().items() if key != "text"}
    result = RenderResult(
        status=status, errors=errors, prints=rendering.prints, written=[*copies], details=details
    )
    return Message(result.model_dump(), [rendering.carry, *copies.values()])
