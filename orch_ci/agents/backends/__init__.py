"""One file for each kind of back end, named as its ``type``, and what they share."""
