"""Tags in a URL, which has commas between them."""


def split_tags(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split(","))))
