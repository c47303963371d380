; output: ../bin/forth.com
; An indirect-threaded Forth that sums the lengths of Collatz sequences. Every word ends in its own indirect jump.
; SI is the instruction pointer, BP the return stack, and DX the top of the data stack.
        cpu     8086
%include "frame.inc"
%macro next 0
        lodsw
        mov     bx, ax
        jmp     [bx]
%endmacro
%macro code 1
%1:     dw      $+2
%endmacro
main:   push    cs
        pop     ds
        mov     bp, 8000h
        mov     si, program
        next
nest:   dec     bp
        dec     bp
        mov     [bp], si
        lea     si, [bx+2]
        next
code unnest
        mov     si, [bp]
        inc     bp
        inc     bp
        next
code literal
        push    dx
        lodsw
        xchg    ax, dx
        next
code branch
        mov     si, [si]
        next
code if_zero
        lodsw
        test    dx, dx
        pop     dx
        jnz     .on
        xchg    ax, si
.on:    next
code dup
        push    dx
        next
code drop
        pop     dx
        next
code swap
        pop     ax
        push    dx
        xchg    ax, dx
        next
code plus
        pop     ax
        add     dx, ax
        next
code bit_and
        pop     ax
        and     dx, ax
        next
code halve
        shr     dx, 1
        next
code below
        pop     ax
        cmp     ax, dx
        sbb     dx, dx
        next
code fetch
        mov     bx, dx
        mov     dx, [bx]
        next
code store
        mov     bx, dx
        pop     word [bx]
        pop     dx
        next
code bye
        xchg    ax, dx
        pop     dx
        ret

one_plus:                               ; n -- n+1
        dw      nest, literal, 1, plus, unnest
step:                                   ; n -- n', kept within 14 bits
        dw      nest, dup, literal, 1, bit_and, if_zero, .even
        dw      dup, dup, plus, plus, one_plus, literal, 3FFFh, bit_and
.even:  dw      halve, unnest
length:                                 ; n -- steps, giving up after 200
        dw      nest, literal, 0, swap
.again: dw      literal, 1, swap, dup, literal, current, store, below, if_zero, .done
        dw      one_plus, dup, literal, 200, below, if_zero, .done
        dw      literal, current, fetch, step, branch, .again
.done:  dw      unnest
program:
        dw      literal, 0, literal, 30000
.again: dw      dup, literal, count, store, length, plus
        dw      literal, count, fetch, literal, -1, plus, dup, if_zero, .done, branch, .again
.done:  dw      drop, bye
current: dw     0
count:  dw      0
