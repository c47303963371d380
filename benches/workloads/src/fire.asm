; output: ../bin/fire.com
; The classic fire effect, read from and written to video memory in mode 13h.
        cpu     8086
%include "frame.inc"
main:   mov     ax, 13h
        int     10h
        mov     ax, 0A000h
        mov     ds, ax
        mov     es, ax
        mov     bp, 600
.frame: mov     di, 320 * 200
        mov     cx, 480
        mov     ax, bp
        call    fill_random
        xor     di, di
        mov     cx, 320 * 200
        xor     bx, bx
.pixel: xor     ax, ax
        mov     al, [di+319]
        mov     bl, [di+320]
        add     ax, bx
        mov     bl, [di+321]
        add     ax, bx
        mov     bl, [di+640]
        add     ax, bx
        shr     ax, 1
        shr     ax, 1
        stosb
        loop    .pixel
        dec     bp
        jnz     .frame
        xor     si, si
        xor     dx, dx
        mov     cx, 32000
.sum:   lodsw
        add     dx, ax
        rol     dx, 1
        loop    .sum
        push    dx
        mov     ax, 3
        int     10h
        pop     ax
        ret
