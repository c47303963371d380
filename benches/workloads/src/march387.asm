; output: ../bin/march387.com
; Ray marching of a sphere lattice on the x87, as 256-byte intros do it.
; The checksum is coarse, so that 64-bit and 80-bit arithmetic agree on it.
        cpu     686
%include "frame.inc"
X       equ     0
Y       equ     2
FRAME   equ     4
SHADE   equ     6
main:   fninit
        xor     ebp, ebp
        mov     word [FRAME], 6
.frame: mov     word [Y], -100
.row:   mov     word [X], -160
.pixel: fild    word [FRAME]
        fdiv    dword [cs:seven]
        fsin                            ; sway
        fild    word [X]
        fdiv    dword [cs:focal]
        faddp
        fild    word [Y]
        fdiv    dword [cs:focal]        ; dy dx
        fldz                            ; t dy dx
        mov     cx, 24
.step:  fldz                            ; sum t dy dx
%rep 2
        fld     st1
        fmul    st3
        call    add_axis
        fxch    st2
        fxch    st3
        fxch    st2
%endrep
        fld     st1
        call    add_axis
        fsqrt
        fsub    dword [cs:radius]
        faddp
        loop    .step
        fmul    dword [cs:seven]
        fistp   word [SHADE]
        fcompp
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
        shr     ebp, 12
        mov     ax, bp
        ret
add_axis:                               ; position sum -> sum + (distance to the cell's centre)^2
        fadd    dword [cs:half]
        fld     st0
        frndint
        fsubp
        fmul    st0
        faddp
        ret
seven:  dd      7.0
focal:  dd      150.0
radius: dd      0.3
half:   dd      0.5
