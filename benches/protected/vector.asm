; Blends one picture into another with SSE2, and sums the squares of its pixels in single precision.

%include "flat.inc"

PICTURE equ 10000h

        mov     eax, cr4
        or      ah, 6                   ; OSFXSR and OSXMMEXCPT
        mov     cr4, eax
        mov     edi, DATA
        mov     ecx, PICTURE / 2
fill:   imul    eax, 1664525
        inc     eax
        stosd
        loop    fill

frame:  xorps   xmm2, xmm2
        mov     esi, DATA
.pixel: movdqa  xmm0, [esi]
        pavgb   xmm0, [esi + PICTURE]
        movdqa  [esi], xmm0
        psrld   xmm0, 24
        cvtdq2ps xmm1, xmm0
        mulps   xmm1, xmm1
        addps   xmm2, xmm1
        add     esi, 16
        cmp     esi, DATA + PICTURE
        jb      .pixel
        jmp     frame
