; output: ../bin/pointers.com
; Large-model C: a binary search tree whose nodes each have their own segment, reached through LES at every step.
        cpu     8086
%include "frame.inc"
NODES   equ     4000
struc node
.left   resd    1
.right  resd    1
.key    resw    1
.count  resw    1
endstruc
%define link    [bp-4]
%define key     [bp+4]
root:   dd      0
heap:   dw      0
main:   push    cs
        pop     ds
        xor     di, di
        mov     si, 1
        mov     cx, 260
.tree:  push    cx
        mov     word [root+2], 0
        mov     word [heap], DATA_SEG
        mov     cx, NODES
.key:   mov     ax, 25173
        mul     si
        add     ax, 13849
        mov     si, ax
        xchg    al, ah
        and     ax, 0FFFh
        push    ax
        call    insert
        add     sp, 2
        add     di, ax
        loop    .key
        rol     di, 1
        pop     cx
        loop    .tree
        mov     ax, di
        ret
; Counts the key, and returns its count plus its depth.
insert: push    bp
        mov     bp, sp
        sub     sp, 6
        mov     word [bp-4], root
        mov     [bp-2], ds
        mov     word [bp-6], 0
.walk:  les     bx, link
        mov     ax, [es:bx]
        mov     dx, [es:bx+2]
        test    dx, dx
        jz      .new
        mov     [bp-4], ax
        mov     [bp-2], dx
        inc     word [bp-6]
        les     bx, link
        mov     ax, key
        cmp     ax, [es:bx+node.key]
        je      .found
        jl      .walk
        add     word [bp-4], node.right
        jmp     .walk
.new:   mov     ax, [heap]
        inc     word [heap]
        mov     word [es:bx], 4
        mov     [es:bx+2], ax
        les     bx, [es:bx]
        mov     [es:bx+node.left+2], dx
        mov     [es:bx+node.right+2], dx
        mov     [es:bx+node.count], dx
        mov     ax, key
        mov     [es:bx+node.key], ax
.found: inc     word [es:bx+node.count]
        mov     ax, [es:bx+node.count]
        add     ax, [bp-6]
        mov     sp, bp
        pop     bp
        ret
