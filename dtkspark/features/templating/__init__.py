"""The runs of tags and the sentence shapes that recur in a corpus, and each document's share in them."""
