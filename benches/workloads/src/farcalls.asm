; output: ../bin/farcalls.com
; Virtual methods in a large-model program: far calls through each object's table, and far calls to a library
; in another code segment.
        cpu     8086
%include "frame.inc"
OBJECTS equ     256
LIBRARY equ     10h                     ; the library runs this many paragraphs above CS
struc object
.method resd    1
.value  resw    1
.spare  resw    1
endstruc
main:   mov     ax, cs
        add     ax, LIBRARY
        mov     [cs:mix_pointer+2], ax
        xor     di, di
        mov     cx, OBJECTS * object_size / 2
        mov     ax, 11
        call    fill_random
        xor     si, si
.build: mov     bx, [si+object.value]   ; runs of 16 objects share a class, with a stranger now and then
        test    bl, 1Ch
        jz      .class
        mov     bx, si
        mov     cl, 6
        shr     bx, cl
.class: and     bx, 6
        mov     ax, [cs:methods+bx]
        mov     [si+object.method], ax
        mov     [si+object.method+2], cs
        add     si, object_size
        cmp     si, OBJECTS * object_size
        jb      .build
        xor     di, di
        mov     cx, 40000
.pass:  xor     si, si
.each:  push    ds
        push    si
        call    far [si+object.method]
        add     di, ax
        add     si, object_size
        cmp     si, OBJECTS * object_size
        jb      .each
        rol     di, 1
        loop    .pass
        mov     ax, di
        ret

%macro method 0
        push    bp
        mov     bp, sp
        les     bx, [bp+6]
        mov     ax, [es:bx+object.value]
%endmacro
%macro return 0
        mov     [es:bx+object.value], ax
        pop     bp
        retf    4
%endmacro
grow:   method
        add     ax, 77
        return
stir:   method
        push    ax
        push    di
        call    far [cs:mix_pointer]
        add     sp, 4
        return
fold:   method
        push    ax
        push    cx
        push    cs                      ; a linker's near form of a far call
        call    mix
        add     sp, 4
        return
turn:   method
        mov     dx, rotate
        call    dx
        return
rotate: ror     ax, 1
        inc     ax
        ret
methods:        dw grow, stir, fold, turn
mix_pointer:    dw mix - LIBRARY * 16, 0
mix:    push    bp
        mov     bp, sp
        mov     ax, [bp+6]
        xchg    al, ah
        xor     ax, [bp+8]
        add     ax, 9E37h
        pop     bp
        retf
