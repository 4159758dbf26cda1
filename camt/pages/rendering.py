"""Templates to HTML. Every value is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **values: object) -> str:
    """`template` is a path inside the package."""
    environment = Environment(loader=PackageLoader("camt", "."), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"count": "{:,}".format, "fixed": "{:.{}f}".format}
    return environment.get_template(template).render(**values)
