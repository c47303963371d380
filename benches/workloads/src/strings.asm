; output: ../bin/strings.com
; REP MOVS, SCAS and CMPS on short and long runs.
        cpu     8086
%include "frame.inc"
main:   xor     di, di
        mov     cx, 8192
        mov     ax, 7
        call    fill_random
        mov     bp, 12000
        xor     dx, dx
.round: xor     si, si
        mov     di, 4000h
        mov     cx, 8192
        rep     movsw
        mov     bx, 400
        mov     si, bp
        mov     di, 8000h
.short: mov     cx, 12
        rep     movsb
        dec     bx
        jnz     .short
        mov     ax, bp
        xor     di, di
        mov     cx, 16384
        repne   scasb
        add     dx, cx
        mov     bx, bp
        and     bx, 0FFFh
        inc     byte [bx+4000h]
        xor     si, si
        mov     di, 4000h
        mov     cx, 16384
        repe    cmpsb
        add     dx, si
        add     dx, [8000h+bx]
        dec     bp
        jnz     .round
        mov     ax, dx
        ret
