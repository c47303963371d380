; output: ../bin/hash386.com
; 32-bit hashing of a buffer: FNV-1a, a table-driven CRC-32, a MurmurHash-like mix and rounds in the style of SHA-1.
        cpu     386
%include "frame.inc"
BYTES   equ     4000h
TABLE   equ     8000h
main:   xor     di, di
        mov     cx, BYTES / 2
        mov     ax, 7
        call    fill_random
        xor     ebx, ebx
.entry: mov     eax, ebx
        mov     cx, 8
.bit:   shr     eax, 1
        jnc     .clear
        xor     eax, 0EDB88320h
.clear: loop    .bit
        mov     [TABLE+ebx*4], eax
        inc     bl
        jnz     .entry
        mov     cx, 900
        mov     eax, 811C9DC5h
.pass:  push    cx
        call    fnv
        call    crc
        call    murmur
        call    rounds
        pop     cx
        loop    .pass
        shld    edx, eax, 16
        xor     ax, dx
        ret
fnv:    xor     si, si
.byte:  xor     al, [si]
        imul    eax, eax, 01000193h
        inc     si
        cmp     si, BYTES
        jb      .byte
        ret
crc:    xor     si, si
        mov     cx, BYTES
.byte:  movzx   ebx, al
        xor     bl, [si]
        shr     eax, 8
        xor     eax, [TABLE+ebx*4]
        inc     si
        loop    .byte
        ret
murmur: xor     esi, esi
.dword: imul    edx, [esi], 0CC9E2D51h
        rol     edx, 15
        imul    edx, edx, 1B873593h
        xor     eax, edx
        rol     eax, 13
        lea     eax, [eax+eax*4+0E6546B64h]
        add     esi, 4
        cmp     esi, BYTES
        jb      .dword
        ret
rounds: mov     ebx, 0EFCDAB89h
        mov     ecx, 98BADCFEh
        mov     edx, 10325476h
        xor     si, si
.round: mov     edi, ecx
        xor     edi, edx
        and     edi, ebx
        xor     edi, edx
        mov     ebp, eax
        rol     ebp, 5
        add     edi, [si]
        lea     edi, [edi+ebp+5A827999h]
        add     edi, edx
        mov     edx, ecx
        mov     ecx, ebx
        ror     ecx, 2
        mov     ebx, eax
        mov     eax, edi
        add     si, 4
        cmp     si, BYTES
        jb      .round
        ret
