; output: ../bin/dispatch.com
; A stack machine behind a jump table, like a BASIC or Forth interpreter: indirect jumps.
        cpu     8086
%include "frame.inc"
%macro next 0
        cs lodsb
        cbw
        xchg    ax, bx
        jmp     [cs:handlers+bx]
%endmacro
main:   mov     bp, 160
        mov     dx, 1
        mov     word [0], 0
.round: xor     cx, cx
        mov     si, program
        call    run
        dec     bp
        jnz     .round
        mov     ax, dx
        ret
run:    next
op_lit: push    dx
        cs lodsw
        xchg    ax, dx
        next
op_add: pop     ax
        add     dx, ax
        next
op_xor: pop     ax
        xor     dx, ax
        next
op_dup: push    dx
        next
op_rol: rol     dx, 1
        next
op_get: push    dx
        mov     dx, [0]
        next
op_put: mov     [0], dx
        pop     dx
        next
op_rep: cs lodsw
        dec     cx
        jz      .out
        xchg    ax, si
.out:   next
op_end: ret
handlers: dw    op_lit, op_add, op_xor, op_dup, op_rol, op_get, op_put, op_rep, op_end
program: db     0, 39h, 5Ah, 2, 6, 8, 10, 4, 12, 8, 10, 2, 14
        dw      program
        db      16
