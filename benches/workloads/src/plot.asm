; output: ../bin/plot.com
; What the smallest intros do all day: plot each pixel through INT 10h, and stream a palette to the DAC.
        cpu     186
%include "frame.inc"
DAC_WRITE_INDEX equ 3C8h
main:   mov     ax, 13h
        int     10h
        mov     bp, 60
.frame: mov     dx, DAC_WRITE_INDEX
        xor     al, al
        out     dx, al
        inc     dx
        mov     cx, 768 * 32
.level: mov     ax, cx
        add     ax, bp
        out     dx, al
        loop    .level
        xor     bx, bx
        mov     dx, 199
.row:   mov     cx, 319
.pixel: mov     ax, cx
        xor     ax, dx
        add     ax, bp
        mov     ah, 0Ch
        int     10h
        dec     cx
        jns     .pixel
        dec     dx
        jns     .row
        dec     bp
        jnz     .frame
        push    0A000h
        pop     ds
        xor     si, si
        mov     cx, 32000
.sum:   lodsw
        rol     bp, 1
        add     bp, ax
        loop    .sum
        mov     ax, 3
        int     10h
        xchg    ax, bp
        ret
