; output: ../bin/sieve.com
; Sieve of Eratosthenes: short loops and byte stores.
        cpu     8086
%include "frame.inc"
SIZE    equ     16000
main:   mov     bp, 4000
        xor     dx, dx
.round: xor     di, di
        mov     cx, SIZE / 2
        mov     ax, 0101h
        rep     stosw
        xor     si, si
.scan:  cmp     byte [si], 0
        je      .skip
        mov     ax, si
        add     ax, ax
        add     ax, 3
        mov     bx, si
        jmp     .step
.mark:  mov     byte [bx], 0
.step:  add     bx, ax
        cmp     bx, SIZE
        jb      .mark
        add     dx, ax
.skip:  inc     si
        cmp     si, SIZE
        jb      .scan
        dec     bp
        jnz     .round
        mov     ax, dx
        ret
