; Goes from real mode to paged 32-bit code, to virtual-8086 mode and back, and ends with status 42.
        org     100h
BASE    equ     1920h                   ; where the program is loaded
HIGH    equ     0C0000000h              ; a second mapping of the first 4 MiB
TABLES  equ     80000h

start:  cli
        lgdt    [gdtr]
        mov     eax, cr0
        inc     ax
        mov     cr0, eax
        jmp     8:BASE + flat

        bits    32
flat:   mov     ax, 10h
        mov     ds, ax
        mov     es, ax
        mov     ss, ax
        mov     esp, 70000h
        mov     edi, TABLES + 1000h
        mov     eax, 7
.page:  stosd
        add     eax, 1000h
        cmp     eax, 400000h
        jb      .page
        mov     eax, TABLES
        mov     dword [eax], TABLES + 1007h
        mov     dword [eax + (HIGH >> 20)], TABLES + 1007h
        mov     cr3, eax
        mov     eax, cr0
        bts     eax, 31
        mov     cr0, eax
        call    outer
        movzx   edx, dl
        mov     eax, HIGH + BASE + spin
        call    eax
        lidt    [BASE + idtr]
        mov     ax, 28h
        ltr     ax
        push    2                       ; DOS leaves NT set
        popfd
        times 5 push 192h               ; GS, FS, DS, ES and SS
        push    0F000h
        push    23002h                  ; VM, and IOPL 3
        push    192h
        push    virtual86
        iretd

outer:  push    ebp
        mov     ebp, esp
        push    ebx
        call    inner
        pop     ebx
        pop     ebp
        ret
inner:  push    ebp
        mov     ebp, esp
store:  mov     dword [HIGH + BASE + result], 41
        pop     ebp
        ret

spin:   mov     ecx, 300000
.turn:  bswap   edx
        loop    .turn
        ret

leaving:
        jmp     18h:narrow

        bits    16
virtual86:
        inc     byte [result]
        int     0

narrow: mov     ax, 20h
        mov     ss, ax
        mov     eax, cr0
        and     eax, 7FFFFFFEh
        mov     cr0, eax
        jmp     192h:real
real:   mov     ax, cs
        mov     ss, ax
        mov     esp, 0FFFEh
        lidt    [cs:vectors]
        mov     al, [cs:result]
        mov     ah, 4Ch
        int     21h

result: dd      0
gdtr:   dw      2Fh
        dd      BASE + gdt
idtr:   dw      7
        dd      BASE + idt
vectors:
        dw      3FFh, 0, 0
gdt:    dq      0, 00CF9A000000FFFFh, 00CF92000000FFFFh, 00009A001920FFFFh, 000092001920FFFFh
        dw      67h, BASE + task, 8900h, 0
idt:    dw      BASE + leaving, 8, 0EE00h, 0
task:   dd      0, 70000h, 10h
