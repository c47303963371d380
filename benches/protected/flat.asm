; The hash table, on flat segments.

%include "table.inc"
