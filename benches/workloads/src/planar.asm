; output: ../bin/planar.com
; Drawing in mode 12h: masked writes through the latches, a plane at a time, and a scroll in write mode 1.
        cpu     186
%include "frame.inc"
SEQUENCER equ   3C4h
GRAPHICS equ    3CEh
MAP_MASK equ    2
READ_MAP equ    4
MODE    equ     5
BIT_MASK equ    8
PITCH   equ     80
BYTES   equ     PITCH * 480
main:   mov     ax, 12h
        int     10h
        push    0A000h
        pop     ds
        push    ds
        pop     es
        mov     bp, 200
.frame: mov     cx, bp
        and     cl, 3
        mov     ax, 100h + MAP_MASK
        shl     ah, cl
        mov     dx, SEQUENCER
        out     dx, ax
        mov     dx, GRAPHICS
        xor     di, di
.row:   imul    ax, di, 157
        mov     al, BIT_MASK
        out     dx, ax
        mov     cx, PITCH
.byte:  lea     ax, [bp+di]
        xchg    al, [di]                ; the read fills the latches
        inc     di
        loop    .byte
        cmp     di, BYTES
        jb      .row
        mov     ax, 100h + MODE
        out     dx, ax
        mov     ax, 0F00h + MAP_MASK
        mov     dx, SEQUENCER
        out     dx, ax
        mov     si, PITCH
        xor     di, di
        mov     cx, BYTES - PITCH
        rep movsb
        mov     ax, MODE
        mov     dx, GRAPHICS
        out     dx, ax
        dec     bp
        jnz     .frame
        mov     ax, 300h + READ_MAP
.plane: out     dx, ax
        xor     si, si
        mov     cx, BYTES
.sum:   mov     bl, [si]
        xor     bh, bh
        rol     bp, 1
        add     bp, bx
        inc     si
        loop    .sum
        dec     ah
        jns     .plane
        mov     ax, 3
        int     10h
        xchg    ax, bp
        ret
