; output: ../bin/opcodes.com
; A line drawer that rewrites its own opcodes before every line: the raster operation, and the direction of each axis.
        cpu     8086
%include "frame.inc"
INC_DI  equ     47h
DEC_DI  equ     4Fh
ADD_DI  equ     0C7h                    ; the ModR/M bytes of ADD DI and SUB DI
SUB_DI  equ     0EFh
main:   xor     di, di
        mov     cx, 8000h
        mov     ax, 9
        call    fill_random
        mov     si, 1
        mov     bp, 6
.batch: push    bp
        mov     bp, 50000
.line:  mov     ax, 25173
        mul     si
        add     ax, 13849
        mov     si, ax
        mov     di, dx
        mov     bl, ah
        and     bx, 3
        mov     dl, [cs:raster+bx]
        mov     [cs:.plot], dl
        mov     dx, INC_DI | ADD_DI << 8
        test    ah, 40h
        jz      .right
        mov     dl, DEC_DI
.right: test    ah, 80h
        jz      .down
        mov     dh, SUB_DI
.down:  mov     [cs:.across], dl
        mov     [cs:.along+1], dh
        mov     cx, 180
        jmp     short .plot             ; the jump empties a real CPU's prefetch queue
.plot:  xor     [di], al
.across: inc    di
        add     bh, ah
        jnc     .same
.along: add     di, strict word 320
.same:  loop    .plot
        dec     bp
        jnz     .line
        pop     bp
        dec     bp
        jnz     .batch
        xor     si, si
        mov     ch, 80h
.sum:   lodsw
        rol     bp, 1
        add     bp, ax
        loop    .sum
        xchg    ax, bp
        ret
raster: db      00h, 28h, 30h, 88h      ; ADD, SUB, XOR and MOV, each as [DI], AL
