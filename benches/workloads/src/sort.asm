; output: ../bin/sort.com
; Shell sort of random words: branches that the host cannot predict.
        cpu     8086
%include "frame.inc"
COUNT   equ     8000
SUM     equ     0F000h
ROUNDS  equ     0F002h
main:   mov     word [SUM], 0
        mov     word [ROUNDS], 250
.round: xor     di, di
        mov     cx, COUNT
        mov     ax, [ROUNDS]
        call    fill_random
        mov     bp, 2 * 1093
.gap:   mov     si, bp
.take:  mov     ax, [si]
        mov     di, si
.sink:  mov     bx, di
        sub     bx, bp
        jc      .place
        mov     dx, [bx]
        cmp     dx, ax
        jle     .place
        mov     [di], dx
        mov     di, bx
        jmp     .sink
.place: mov     [di], ax
        add     si, 2
        cmp     si, 2 * COUNT
        jb      .take
        mov     ax, bp
        xor     dx, dx
        mov     cx, 6
        div     cx
        shl     ax, 1
        mov     bp, ax
        jnz     .gap
        mov     ax, [2 * 1234]
        add     [SUM], ax
        rol     word [SUM], 1
        dec     word [ROUNDS]
        jnz     .round
        mov     ax, [SUM]
        ret
