"""Reports. A verdict becomes a `Document` of plain sentences, which each format lays out."""
