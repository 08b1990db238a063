"""How wide a picture a route's printer can take."""

from dataclasses import dataclass

from printproxy.settings import ProxyConfig

_USUAL_DPI = 203.2  # 8 dots a millimetre
_NARROW_PAPER_MM = 60


@dataclass(frozen=True)
class PrintHead:
    dots: int
    dpi: float
    cutter: bool = True


def print_head(route: ProxyConfig) -> PrintHead | None:
    """None for a printer that cannot print raster images, as most impact printers cannot."""
    # Heads stop short of the paper's edges: 72 mm of 80, and 48 mm of 58.
    width = route.paper_width_mm
    printable_mm = width - (10 if width <= _NARROW_PAPER_MM else 8)
    if not route.profile:
        return PrintHead(_whole_bytes(printable_mm * 8), _USUAL_DPI)

    from escpos.capabilities import CAPABILITIES  # slow to load

    profile = CAPABILITIES["profiles"][route.profile]
    features, media = profile["features"], profile["media"]
    if not features.get("bitImageRaster"):
        return None
    dpi = media["dpi"] if isinstance(media.get("dpi"), int) and media["dpi"] != 203 else _USUAL_DPI
    dots = printable_mm / 25.4 * dpi
    if isinstance(most := media["width"].get("pixels"), int):
        dots = min(dots, most)
    cutter = features.get("paperPartCut") or features.get("paperFullCut")
    return PrintHead(_whole_bytes(dots), dpi, bool(cutter))


def _whole_bytes(dots: float) -> int:
    return int(dots + 2) // 8 * 8  # the slack makes 72 mm at 180 dpi the 512 dots that it is
