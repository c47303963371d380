; output: ../bin/mandel386.com
; Mandelbrot set in 32-bit fixed point: 386 operand sizes, IMUL, MOVZX.
        cpu     386
%include "frame.inc"
ONE     equ     1 << 12
CR      equ     0
CI      equ     4
SUM     equ     8
ROUNDS  equ     10
main:   mov     word [SUM], 0
        mov     word [ROUNDS], 7
.round: mov     dword [CI], -ONE
.row:   mov     dword [CR], -2 * ONE
.point: xor     esi, esi
        xor     edi, edi
        mov     cx, 250
.iter:  mov     eax, esi
        imul    eax, eax
        mov     ebx, edi
        imul    ebx, ebx
        lea     edx, [eax+ebx]
        cmp     edx, 4 * ONE * ONE
        ja      .out
        imul    edi, esi
        sar     edi, 11
        add     edi, [CI]
        sub     eax, ebx
        sar     eax, 12
        mov     esi, eax
        add     esi, [CR]
        loop    .iter
.out:   movzx   ax, cl
        add     [SUM], ax
        rol     word [SUM], 3
        add     dword [CR], 30
        cmp     dword [CR], ONE
        jl      .point
        add     dword [CI], 30
        cmp     dword [CI], ONE
        jl      .row
        dec     word [ROUNDS]
        jnz     .round
        mov     ax, [SUM]
        ret
