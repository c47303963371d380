; Enters flat 32-bit protected mode, with paging if PAGED is defined, and falls into the code that follows.
; That code may use the 4 MiB from DATA. It never ends, and has no interrupts.

DIRECTORY equ 200000h
TABLES    equ DIRECTORY + 1000h
DATA      equ 400000h

        org     100h
        cli
        in      al, 92h
        or      al, 2                   ; the A20 gate
        out     92h, al
        xor     eax, eax
        mov     ax, cs
        shl     eax, 4
        add     [gdtr + 2], eax
        add     [entry], eax
        lgdt    [gdtr]
        mov     eax, cr0
        or      al, 1
        mov     cr0, eax
        jmp     dword far [entry]

gdt:    dq      0, 00CF9A000000FFFFh, 00CF92000000FFFFh
gdtr:   dw      gdtr - gdt - 1
        dd      gdt
entry:  dd      flat
        dw      8

        bits    32
flat:   mov     ax, 10h
        mov     ds, ax
        mov     es, ax
        mov     ss, ax
        mov     esp, DIRECTORY
%ifdef PAGED
        mov     dword [DIRECTORY], TABLES | 3
        mov     dword [DIRECTORY + 4], (TABLES + 1000h) | 3
        mov     edi, TABLES
        mov     eax, 3
.map:   stosd
        add     eax, 1000h
        cmp     edi, TABLES + 2000h
        jb      .map
        mov     eax, DIRECTORY
        mov     cr3, eax
        mov     eax, cr0
        bts     eax, 31
        mov     cr0, eax
%endif
