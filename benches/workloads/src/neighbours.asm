; output: ../bin/neighbours.com
; Variables stored between the instructions that use them, as in most .COM files. No instruction changes.
        cpu     8086
%include "frame.inc"
main:   push    cs
        pop     ds
        mov     bp, 300
.round: xor     cx, cx
.step:  mov     ax, [seed]
        add     ax, ax
        add     ax, ax
        add     ax, [seed]
        inc     ax
        mov     [seed], ax
        jmp     short count
seed:   dw      1
total:  dw      0
count:  xor     al, ah
        add     [total], ax
        rol     word [total], 1
        loop    main.step
        dec     bp
        jnz     main.round
        mov     ax, [total]
        ret
