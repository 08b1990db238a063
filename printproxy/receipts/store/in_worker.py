"""The worker's side of the receipt store: finding a job's receipts, reading and drawing them."""

from dataclasses import asdict, replace

from printproxy.receipts.extract import corrections
from printproxy.receipts.extract.reader import read
from printproxy.receipts.store.task import (
    Blobs,
    CorrectTask,
    DrawTask,
    ExtractResult,
    ExtractTask,
    FoundPiece,
    PackedModes,
    Paper,
    SplitResult,
    SplitTask,
    blobs_in,
    with_blobs,
)
from printproxy.system.rpc import Message
from renderers.document import Document
from renderers.output import png, summary, text, wrapping
from renderers.output.painting import PAGE_MARGIN
from renderers.receipts import goes_on, split


def split_job(asked: Message) -> Message:
    task, known = SplitTask.model_validate(asked.fields["task"]), blobs_in(asked)
    data, begun, options = asked.attached[0], asked.attached[1], task.options
    modes = (task.begun_in or task.modes).unpacked(known)
    continued = bool(task.begun_in) and goes_on(begun, data, options, modes, late=task.late)
    if not continued:
        begun, modes = b"", task.modes.unpacked(known)
        if task.after_restart:
            modes = modes.after_restart()
        if task.new_connection:
            modes = split(bytes.fromhex(task.modes_hex), options, modes.after_hang_up()).modes
    found, blobs = split(begun + data, options, modes), Blobs()
    result = SplitResult(
        continued=continued,
        pieces=[
            FoundPiece(
                start=piece.start,
                end=piece.end,
                modes=PackedModes.of(piece.modes, blobs),
                paper=_paper(piece.document) if piece.document.pages else None,
                is_cut=piece.is_cut,
            )
            for piece in found.pieces
            if piece.document.pages or not piece.is_cut
        ],
        modes=PackedModes.of(found.modes, blobs),
        drawer_openings=sum(end > len(begun) for end in found.pulses),
        is_inside_command=found.is_inside_command,
        can_go_on=found.can_go_on,
    )
    new = {sha: content for sha, content in blobs.items() if sha not in known}
    return with_blobs({"result": result.model_dump()}, [], new)


def extract_receipts(asked: Message) -> Message:
    task = ExtractTask.model_validate(asked.fields["task"])
    texts = zip(asked.attached, task.printed_on, strict=True)
    readings = [read(words.decode(), task.corrections, day) for words, day in texts]
    result = ExtractResult(readings=readings)
    return Message({}, [result.model_dump_json(exclude_defaults=True).encode()])


def make_correction(asked: Message) -> Message:
    task, words = CorrectTask.model_validate(asked.fields["task"]), asked.attached[0].decode()
    if task.total_line is None:
        correction = corrections.kind_is(words, task.kind)
    else:
        correction = replace(corrections.total_is(words, task.total_line), kind=task.kind)
    return Message({"correction": asdict(correction)}, [])


def draw_receipts(asked: Message) -> Message:
    task, blobs = DrawTask.model_validate(asked.fields["task"]), blobs_in(asked)
    documents = [
        piece.document
        for modes, data in zip(task.modes, asked.attached, strict=False)
        for piece in split(data, task.options, modes.unpacked(blobs)).pieces
    ]
    whole = Document(documents[0].geometry, [page for one in documents for page in one.pages])
    if task.output == "pdf":
        from renderers.output import pdf  # ReportLab takes longer to load than a receipt to draw

        return Message({}, [pdf.draw(whole)])
    page, top, height = task.strip
    return Message({}, [png.draw_strip(whole, whole.pages[page], top, height)])


def _paper(document: Document) -> Paper:
    contents = summary.contents(document)
    return Paper(
        text=text.clean_text(document),
        codes=[code["data"] for code in contents["codes"]],
        cut_words=wrapping.cut_words(document.blocks()),
        images=contents["images"],
        width=round(document.geometry.paper_width),
        heights=[page.height + 2 * PAGE_MARGIN for page in document.pages],
    )
