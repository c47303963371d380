; output: ../bin/digits.com
; Digits of pi by a spigot: MUL and DIV on 32-bit intermediates.
        cpu     8086
%include "frame.inc"
DIGITS  equ     900
CELLS   equ     DIGITS * 10 / 3
SUM     equ     0F000h
LEFT    equ     0F002h
ROUNDS  equ     0F004h
main:   mov     word [SUM], 0
        mov     word [ROUNDS], 14
.round: xor     di, di
        mov     cx, CELLS + 1
        mov     ax, 2
        rep     stosw
        mov     word [LEFT], DIGITS
.digit: mov     si, CELLS
        xor     ax, ax
.cell:  mul     si
        mov     cx, ax
        mov     bp, dx
        mov     bx, si
        shl     bx, 1
        mov     ax, 10
        mul     word [bx]
        add     ax, cx
        adc     dx, bp
        lea     di, [bx-1]
        div     di
        mov     [bx], dx
        dec     si
        jnz     .cell
        xor     dx, dx
        mov     cx, 10
        div     cx
        mov     [2], dx
        add     [SUM], ax
        rol     word [SUM], 1
        dec     word [LEFT]
        jnz     .digit
        dec     word [ROUNDS]
        jnz     .round
        mov     ax, [SUM]
        ret
