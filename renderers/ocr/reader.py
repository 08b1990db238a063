from renderers.document import Picture


def read(pictures: list[Picture], languages: str) -> None:
    for picture in pictures:
        picture.ocr = "unavailable"
