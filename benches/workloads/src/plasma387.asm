; output: ../bin/plasma387.com
; A tunnel and plasma from FPATAN, FSQRT, FSINCOS and FSIN at every pixel, as 64-byte intros draw them.
; The checksum is coarse, so that 64-bit and 80-bit arithmetic agree on it.
        cpu     386
%include "frame.inc"
X       equ     0
Y       equ     2
FRAME   equ     4
SHADE   equ     6
main:   fninit
        xor     ebp, ebp
        mov     word [FRAME], 40
.frame: mov     word [Y], -100
.row:   mov     word [X], -160
.pixel: fild    word [Y]
        fild    word [X]
        fld     st1
        fld     st1
        fpatan                          ; angle x y
        fiadd   word [FRAME]
        fsincos
        fmulp   st2
        fmulp   st2                     ; x*cos y*sin
        fmul    st0
        fxch
        fmul    st0
        faddp
        fsqrt
        fsin
        fmul    dword [cs:contrast]
        fistp   word [SHADE]
        movzx   eax, byte [SHADE]
        add     ebp, eax
        inc     word [X]
        cmp     word [X], 160
        jl      .pixel
        inc     word [Y]
        cmp     word [Y], 100
        jl      .row
        dec     word [FRAME]
        jnz     .frame
        shr     ebp, 14
        mov     ax, bp
        ret
contrast: dd    100.3
