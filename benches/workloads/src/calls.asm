; output: ../bin/calls.com
; Recursive Fibonacci with stack frames, as a 1980s compiler writes it.
        cpu     8086
%include "frame.inc"
main:   mov     ax, 36
        push    ax
        call    fib
        ret
fib:    push    bp
        mov     bp, sp
        push    si
        mov     ax, [bp+4]
        cmp     ax, 2
        jl      .done
        dec     ax
        push    ax
        call    fib
        mov     si, ax
        mov     ax, [bp+4]
        sub     ax, 2
        push    ax
        call    fib
        add     ax, si
.done:  pop     si
        pop     bp
        ret     2
