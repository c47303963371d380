; Counts random keys in a hash table of 1 MiB, as compiled C would: a call, a frame and a scattered store for each.

%include "flat.inc"

        mov     esi, 1
next:   imul    esi, 1664525
        add     esi, 1013904223
        push    esi
        call    count
        add     esp, 4
        add     ebx, eax
        jmp     next

count:  push    ebp
        mov     ebp, esp
        imul    edx, [ebp + 8], 9E3779B1h
        shr     edx, 14
        mov     eax, [DATA + edx * 4]
        inc     eax
        mov     [DATA + edx * 4], eax
        pop     ebp
        ret
