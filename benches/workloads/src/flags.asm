; output: ../bin/flags.com
; Branch-free CRC and multi-word sums: carries that stay live across instructions and loop edges.
        cpu     8086
%include "frame.inc"
main:   xor     di, di
        mov     cx, 4096
        mov     ax, 1
        call    fill_random
        mov     bp, 1800
        mov     dx, 0FFFFh
.round: xor     si, si
.byte:  lodsb
        xor     dl, al
        mov     cx, 8
.bit:   shr     dx, 1
        sbb     ax, ax
        and     ax, 0A001h
        xor     dx, ax
        loop    .bit
        cmp     si, 8192
        jb      .byte
        xor     si, si
        mov     di, 4096
        mov     cx, 2048
        add     [si], dx
.word:  lodsw
        adc     [di], ax
        inc     di
        inc     di
        loop    .word
        dec     bp
        jnz     .round
        mov     ax, dx
        ret
