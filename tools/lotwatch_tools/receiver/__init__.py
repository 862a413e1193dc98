"""The workstation's end of the link: stores what cameras publish."""
