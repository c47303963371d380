; output: ../bin/patch.com
; A texture mapper that patches its own immediates before every span.
        cpu     8086
%include "frame.inc"
main:   xor     di, di
        mov     cx, 8000h
        mov     ax, 3
        call    fill_random
        mov     ax, DATA_SEG + 1000h
        mov     es, ax
        xor     si, si
        xor     dx, dx
        mov     ax, 900
.frame: push    ax
        xor     di, di
        mov     bp, ax
.span:  mov     [cs:.du+2], bp
        mov     ax, bp
        xchg    al, ah
        mov     [cs:.dv+2], ax
        mov     cx, 320
        jmp     short .texel            ; the jump empties a real CPU's prefetch queue
.texel:
.du:    add     si, strict word 1234h
.dv:    add     dx, strict word 1234h
        mov     bx, si
        mov     bl, dh
        mov     al, [bx]
        stosb
        loop    .texel
        add     dl, al
        add     bp, 37
        cmp     di, 64000
        jb      .span
        pop     ax
        dec     ax
        jnz     .frame
        mov     ax, dx
        xor     ax, si
        ret
