"""The web pages."""

from limno.web.site import all_pages

router = all_pages()
