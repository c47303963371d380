; output: ../bin/compare387.com
; Branches on floating-point comparisons as code before the Pentium Pro takes them, through FNSTSW and SAHF or TEST:
; an insertion sort of doubles, and bouncing particles. Every value is exact, so any precision gives one checksum.
        cpu     386
%include "frame.inc"
COUNT   equ     256
SPEEDS  equ     1000h
SEED    equ     2000h
TEMP    equ     2002h
main:   fninit
        xor     bp, bp
        mov     word [SEED], 1
        mov     cx, 900
.pass:  push    cx
        xor     di, di
        call    scatter
        mov     di, SPEEDS
        call    scatter
        call    sort
        mov     dx, 40
.tick:  call    bounce
        dec     dx
        jnz     .tick
        fld     qword [COUNT * 4]
        fistp   word [TEMP]
        add     bp, [TEMP]
        pop     cx
        loop    .pass
        mov     ax, bp
        ret
scatter:
        mov     cx, COUNT
.next:  imul    ax, [SEED], 25173
        add     ax, 13849
        mov     [SEED], ax
        fild    word [SEED]
        fmul    dword [cs:scale]
        fstp    qword [di]
        add     di, 8
        loop    .next
        ret
sort:   mov     si, 8
.item:  fld     qword [si]
        mov     di, si
.shift: fcom    qword [di-8]
        fnstsw  ax
        sahf
        jae     .place
        fld     qword [di-8]
        fstp    qword [di]
        inc     bp
        sub     di, 8
        jnz     .shift
.place: fstp    qword [di]
        add     si, 8
        cmp     si, COUNT * 8
        jb      .item
        ret
bounce: xor     si, si
.next:  fld     qword [si]
        fadd    qword [si+SPEEDS]
        fst     qword [si]
        fabs
        fcomp   dword [cs:wall]
        fstsw   ax
        test    ah, 41h
        jnz     .inside
        fld     qword [si+SPEEDS]
        fchs
        fstp    qword [si+SPEEDS]
        inc     bp
.inside:
        add     si, 8
        cmp     si, COUNT * 8
        jb      .next
        ret
scale:  dd      0.00390625
wall:   dd      1000.0
