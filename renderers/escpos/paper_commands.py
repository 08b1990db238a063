"""Positions, feeds, page mode, cuts and the drawer."""

from renderers.document import Run
from renderers.escpos.lengths import word
from renderers.escpos.modes import DEFAULT_LINE_SPACING
from renderers.escpos.printer import Handlers, VirtualPrinter, choose

HANDLERS = Handlers()

HANDLERS.switch("ESC =", "selected")
HANDLERS.choice("ESC a", "alignment", 3)


def _signed(args: bytes) -> int:
    return int.from_bytes(args, "little", signed=True)


@HANDLERS.of("ESC @")
def initialise(printer: VirtualPrinter, args: bytes) -> None:
    if printer.next_position > 0 and printer.marks == printer.marks_at_job_start:
        printer.began_anew = True
    if printer.sheet.has_ink:
        printer.warn("ESC @ erased a line before it was printed")
    printer.leave_page_mode()
    printer.roll.discard()
    printer.modes.initialise()
    printer.decoder.unfinished = b""


@HANDLERS.of("LF")
def line_feed(printer: VirtualPrinter, args: bytes) -> None:
    if printer.decoder.unfinished:
        printer.decoder.unfinished = b""
        printer.warn("a line ends inside a multi-byte character")
    printer.sheet.feed(printer.modes.line_spacing, is_line=True)


@HANDLERS.of("CR")
def carriage_return(printer: VirtualPrinter, args: bytes) -> None:
    """Nothing before a line feed. Before more text, the sender means a new line or a new colour."""
    sheet = printer.sheet
    if not sheet.items:
        return
    if printer.modes.red or not sheet.has_ink:
        sheet.x = 0
    else:
        sheet.returned = True


@HANDLERS.of("ESC d")
def feed_lines(printer: VirtualPrinter, args: bytes) -> None:
    sheet, spacing = printer.sheet, printer.modes.line_spacing
    sheet.feed(spacing if args[0] else 0, is_line=True)
    if args[0] > 1:
        if sheet is printer.roll and spacing:
            printer.roll.add_blank_lines(args[0] - 1)
        sheet.feed(spacing * (args[0] - 1))


@HANDLERS.of("ESC J")
def feed(printer: VirtualPrinter, args: bytes) -> None:
    printer.sheet.feed(printer.down(args[0]))


@HANDLERS.of("ESC K", "ESC e", "GS FF")
def print_without_feed(printer: VirtualPrinter, args: bytes) -> None:
    printer.sheet.feed(0)


@HANDLERS.of("GS T")
def start_of_line(printer: VirtualPrinter, args: bytes) -> None:
    if choose(args[0], 2):
        printer.end_line()
    elif not printer.page:
        printer.roll.discard()


@HANDLERS.of("ESC 2")
def default_line_spacing(printer: VirtualPrinter, args: bytes) -> None:
    printer.modes.line_spacing = DEFAULT_LINE_SPACING
    printer.sheet.spacing_resets += 1


@HANDLERS.of("ESC 3")
def line_spacing(printer: VirtualPrinter, args: bytes) -> None:
    printer.modes.line_spacing = min(printer.down(args[0]), 1024)


@HANDLERS.of("ESC A")
def line_spacing_in_60ths(printer: VirtualPrinter, args: bytes) -> None:
    printer.modes.line_spacing = args[0] * printer.geometry.dpi // 60


@HANDLERS.of("ESC +")
def line_spacing_in_360ths(printer: VirtualPrinter, args: bytes) -> None:
    printer.modes.line_spacing = args[0] * printer.geometry.dpi // 360


@HANDLERS.of("GS P")
def motion_units(printer: VirtualPrinter, args: bytes) -> None:
    def dots(per_inch: int) -> float:
        # A till that counts in 180ths was written for a 180 dpi head, and means whole dots.
        guessed = not printer.options.profile and 180 % per_inch == 0
        return (180 if guessed else printer.geometry.dpi) / per_inch

    printer.modes.horizontal_unit = dots(args[0]) if args[0] else 1
    printer.modes.vertical_unit = dots(args[1]) if args[1] else None


@HANDLERS.of("GS L")
def left_margin(printer: VirtualPrinter, args: bytes) -> None:
    printer.modes.left_margin = printer.across(word(args, 0))


@HANDLERS.of("GS W")
def print_width(printer: VirtualPrinter, args: bytes) -> None:
    printer.modes.print_width = printer.across(word(args, 0))


@HANDLERS.of("ESC $")
def absolute_position(printer: VirtualPrinter, args: bytes) -> None:
    printer.sheet.move_to(printer.across(word(args, 0)))


@HANDLERS.of("ESC \\")
def relative_position(printer: VirtualPrinter, args: bytes) -> None:
    printer.sheet.move_to(printer.sheet.x + printer.across(_signed(args)))


@HANDLERS.of("ESC D")
def tab_stops(printer: VirtualPrinter, args: bytes) -> None:
    modes = printer.modes
    column = (printer.geometry.cell_widths[modes.font] + modes.spacing) * modes.wide
    modes.tab_stops = [stop * column for stop in args if stop]


@HANDLERS.of("HT")
def tab(printer: VirtualPrinter, args: bytes) -> None:
    sheet, stops = printer.sheet, printer.modes.tab_stops
    if sheet.returned:
        printer.end_line()
    sheet.start()
    if stops is None:
        interval = 8 * printer.geometry.cell_widths[0]
        sheet.move_to((sheet.x // interval + 1) * interval)
    elif sheet.items and isinstance(sheet.items[-1], Run):
        # With no stop left, the till still meant two fields: "2" and "5.00" are not "25.00".
        fallback = sheet.x + sheet.items[-1].style.column
        sheet.move_to(next((stop for stop in stops if stop > sheet.x), fallback))
    else:
        sheet.move_to(next((stop for stop in stops if stop > sheet.x), sheet.x))


@HANDLERS.of("ESC L")
def enter_page_mode(printer: VirtualPrinter, args: bytes) -> None:
    printer.enter_page_mode()


@HANDLERS.of("ESC S")
def leave_page_mode(printer: VirtualPrinter, args: bytes) -> None:
    if printer.page:
        printer.leave_page_mode()


@HANDLERS.of("ESC W")
def page_area(printer: VirtualPrinter, args: bytes) -> None:
    units = (printer.modes.horizontal_unit, printer.vertical_unit)
    area = [round(word(args, 2 * index) * units[index % 2]) for index in range(4)]
    if not area[2] or not area[3]:
        raise ValueError("the area is empty")
    if printer.page:
        printer.page.feed(0)
    printer.modes.page_area = area
    if printer.page:
        printer.page.open_area()


@HANDLERS.of("ESC T")
def page_direction(printer: VirtualPrinter, args: bytes) -> None:
    printer.modes.page_direction = choose(args[0], 4)
    if printer.page:
        printer.page.open_area()


@HANDLERS.of("GS $")
def absolute_vertical_position(printer: VirtualPrinter, args: bytes) -> None:
    if printer.page:
        printer.page.move_down_to(printer.down(word(args, 0)))


@HANDLERS.of("GS \\")
def relative_vertical_position(printer: VirtualPrinter, args: bytes) -> None:
    if page := printer.page:
        page.settle()
        page.move_down_to(page.y + printer.down(_signed(args)))


@HANDLERS.of("CAN")
def clear_page_area(printer: VirtualPrinter, args: bytes) -> None:
    if printer.page:
        printer.page.clear_area()


@HANDLERS.of("ESC FF")
def print_page(printer: VirtualPrinter, args: bytes) -> None:
    if printer.page:
        printer.page.print_on(printer.roll)


@HANDLERS.of("FF")
def form_feed(printer: VirtualPrinter, args: bytes) -> None:
    if printer.page:
        printer.page.print_on(printer.roll)
        printer.leave_page_mode()
    else:
        printer.end_line()


@HANDLERS.of("ESC i", "ESC m")
def cut(printer: VirtualPrinter, args: bytes) -> None:
    printer.cut()


@HANDLERS.of("GS V")
def feed_and_cut(printer: VirtualPrinter, args: bytes) -> None:
    if len(args) == 1:
        choose(args[0], 2)
    elif not printer.page:
        printer.end_line()
        printer.roll.feed(printer.down(args[1]))
    printer.cut()


@HANDLERS.of("GS ( V")
def specified_cut(printer: VirtualPrinter, args: bytes) -> None:
    if args[2] in (48, 49):
        printer.cut()


@HANDLERS.of("ESC p", "DLE DC4 SOH")
def drawer_pulse(printer: VirtualPrinter, args: bytes) -> None:
    choose(args[0], 2)
    printer.drawer_pulses += printer.next_position > 0
