"""Field samples and labelled series, from tables as people save them."""
