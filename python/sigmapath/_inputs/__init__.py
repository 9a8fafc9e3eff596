"""Features, tables, labels and arguments, as people hold them."""
