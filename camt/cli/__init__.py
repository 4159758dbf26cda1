"""Commands: parse, call a flow or a library function, print."""
