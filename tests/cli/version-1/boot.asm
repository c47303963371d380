; output: boot.bin
; A hard disk's boot sector. It writes the next sector and waits for a key. Then it reads that back, prints its first
; byte a tick later, and switches off.
        org     7C00h
        xor     ax, ax
        mov     ds, ax
        mov     es, ax
        sti
        mov     byte [600h], 'W'
        mov     ax, 0301h
        mov     bx, 600h
        call    disk

        mov     ah, 0
        int     16h

        mov     ax, 0201h
        mov     bx, 800h
        call    disk
        mov     al, [46Ch]
.wait:  cmp     al, [46Ch]
        je      .wait
        mov     al, [800h]
        mov     ah, 0Eh
        int     10h
        mov     ax, 5301h
        xor     bx, bx
        int     15h
        mov     ax, 5307h
        mov     bx, 1
        mov     cx, 3
        int     15h

disk:   mov     cx, 2
        mov     dx, 80h
        int     13h
        ret

        times   510 - ($ - $$) db 0
        dw      0AA55h
