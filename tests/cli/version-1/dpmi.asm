; A DPMI client with extended memory and a timer handler. It waits for a key, and then needs both.
        org     100h
        mov     ax, 1687h
        int     2Fh
        push    es
        push    di
        mov     ax, cs
        add     ax, 1000h
        mov     es, ax
        xor     ax, ax
        mov     bp, sp
        call    far [bp]
        mov     [data], ds
        mov     ax, 0501h               ; a block, and a selector for it in FS
        xor     bx, bx
        mov     cx, 1000h
        int     31h
        mov     dx, cx
        push    bx
        xor     ax, ax
        mov     cx, 1
        int     31h
        mov     bx, ax
        pop     cx
        mov     ax, 0007h
        int     31h
        mov     ax, 0008h
        xor     cx, cx
        mov     dx, 0FFFh
        int     31h
        mov     fs, bx
        mov     byte [fs:0], 'P'
        mov     ax, 0205h
        mov     bl, 1Ch
        mov     cx, cs
        mov     dx, tick
        int     31h

        mov     ah, 8
        int     21h

        sti
        mov     byte [ticks], 0
.wait:  cmp     byte [ticks], 2
        jb      .wait
        push    fs
        pop     es
        mov     dl, [es:0]
        mov     ah, 2
        int     21h
        mov     ax, 4C06h
        int     21h

tick:   push    ds
        mov     ds, [cs:data]
        inc     byte [ticks]
        pop     ds
        iret

data:   dw      0
ticks:  db      0
