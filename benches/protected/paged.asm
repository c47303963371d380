; The hash table, through page tables.

%define PAGED
%include "table.inc"
