; output: ../bin/boot.bin
; Boot sector that lets QEMU run a workload: loads the rest of track 0 as a .COM file and gives it the
; few DOS calls it uses. Output goes to the debug console, and the exit call stops QEMU.
        org     7C00h
        xor     ax, ax
        mov     ds, ax
        mov     word [21h*4], dos
        mov     [21h*4+2], ax
        mov     ax, 1000h
        mov     es, ax
        mov     bx, 100h
        mov     ax, 0211h
        mov     cx, 2
        xor     dh, dh
        int     13h
        push    es
        pop     ds
        push    es
        pop     ss
        mov     sp, 0FFFEh
        mov     word [2], 9FFFh
        mov     word [80h], 0D00h
        jmp     1000h:100h
dos:    cmp     ah, 4Ch
        jne     .print
        out     0F4h, al
.print: cmp     ah, 2
        jne     .other
        mov     al, dl
        out     0E9h, al
.other: sti
        clc
        retf    2
        times   510-($-$$) db 0
        dw      0AA55h
