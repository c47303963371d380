; output: ../bin/bits.com
; A bit stream, as archivers keep it: codes of 1 to 8 bits packed with shifts by CL, then read back both a code
; and a bit at a time.
        cpu     8086
%include "frame.inc"
CODES   equ     4000h
PACKED  equ     8000h
main:   xor     di, di
        mov     cx, CODES
        mov     ax, 13
        call    fill_random
        xor     bp, bp
        mov     cx, 280
.pass:  push    cx
        call    pack
        call    unpack
        call    walk
        add     [0], bp
        pop     cx
        loop    .pass
        mov     ax, bp
        ret
; Each word of the input is a code in its low byte and a length in its high byte. CH counts the bits in DX.
pack:   xor     si, si
        mov     di, PACKED
        xor     dx, dx
        xor     ch, ch
.code:  lodsw
        mov     cl, ah
        and     cl, 7
        inc     cl
        mov     bx, 1
        shl     bx, cl
        dec     bx
        and     ax, bx
        xchg    cl, ch
        shl     ax, cl
        or      dx, ax
        add     ch, cl
        cmp     ch, 8
        jb      .room
        mov     al, dl
        stosb
        mov     dl, dh
        xor     dh, dh
        sub     ch, 8
.room:  cmp     si, CODES * 2
        jb      .code
        ret
unpack: xor     si, si
        mov     di, PACKED
        xor     dx, dx                  ; the bit position within [DI]
.code:  mov     ax, [di]
        mov     cl, dl
        shr     ax, cl
        mov     cl, [si+1]
        and     cl, 7
        inc     cl
        add     dl, cl
        ror     ax, cl
        rol     bp, cl
        xor     al, al
        add     bp, ax
        cmp     dl, 8
        cmc
        adc     di, 0
        and     dl, 7
        add     si, 2
        cmp     si, CODES * 2
        jb      .code
        ret
; Elias gamma codes from a shift register with a marker bit, as executable packers read them.
walk:   mov     si, PACKED
        mov     dl, 80h
.code:  mov     bx, 1
.more:  call    .bit
        adc     bx, bx
        call    .bit
        jc      .more
        add     bp, bx
        cmp     si, PACKED + 1F00h
        jb      .code
        ret
.bit:   add     dl, dl
        jnz     .have
        mov     dl, [si]
        inc     si
        adc     dl, dl
.have:  ret
