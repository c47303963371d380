; output: ../bin/switch.com
; A state machine as a C compiler writes it: locals in a stack frame, a bounds test and a table of 160 cases.
; The hot code is far larger than in the other workloads.
        cpu     8086
%include "frame.inc"
CASES   equ     160
INPUT   equ     2000
%define sum     word [bp-2]
%define carry   word [bp-4]
%define cursor  word [bp-6]
%define passes  word [bp-8]
main:   xor     di, di
        mov     cx, INPUT / 2
        mov     ax, 5
        call    fill_random
        push    bp
        mov     bp, sp
        sub     sp, 8
        mov     sum, 0
        mov     carry, 1
        mov     passes, 9000
.pass:  mov     cursor, 0
.next:  mov     bx, cursor
        inc     cursor
        mov     al, [bx]
        xor     ah, ah
        cmp     ax, CASES - 1
        ja      .default
        shl     ax, 1
        xchg    ax, bx
        jmp     [cs:.table+bx]
%assign n 0
%rep CASES
.case%[n]:
  %if n % 4 == 0
        mov     ax, carry
        add     ax, n * 397
        xor     sum, ax
  %elif n % 4 == 1
        mov     ax, sum
        rol     ax, 1
        sub     ax, n
        mov     sum, ax
  %elif n % 4 == 2
        cmp     cursor, n * 12
        jl      .break
        add     carry, n
  %else
        mov     ax, n
        push    ax
        push    sum
        call    blend
        add     sp, 4
        mov     sum, ax
  %endif
        jmp     .break
  %assign n n+1
%endrep
.default:
        add     sum, ax
.break: cmp     cursor, INPUT
        jb      .next
        dec     passes
        jnz     .pass
        mov     ax, sum
        mov     sp, bp
        pop     bp
        ret
.table:
%assign n 0
%rep CASES
        dw      .case%[n]
  %assign n n+1
%endrep
blend:  push    bp
        mov     bp, sp
        mov     ax, [bp+4]
        xchg    al, ah
        add     ax, [bp+6]
        pop     bp
        ret
