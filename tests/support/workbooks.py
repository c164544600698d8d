"""Excel workbooks for the tests."""

import io

from openpyxl import Workbook


def workbook(formats=(), **sheets):
    """A sheet whose name starts with an underscore is hidden."""
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title.startswith("_") else "visible"
        for row in rows:
            sheet.append(row)
        for place in formats:
            sheet[place].number_format = formats[place]
    book.save(file := io.BytesIO())
    return file.getvalue()
