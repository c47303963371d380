; Draws with the x87's functions and with SSE, and plays the OPL3, MIDI and the speaker. Each host must give the same bytes.

        org     100h
        mov     si, ports
tune:   lodsw
        xchg    ax, dx
        lodsw
        movzx   cx, ah
        out     dx, al
        jcxz    .next
        inc     dx                      ; an OPL3 register's value goes to the next port
        lodsb
        out     dx, al
.next:  cmp     si, ports.end
        jb      tune

        mov     al, 13h
        mov     ah, 0
        int     10h
        push    0A000h
        pop     es
pixel:  inc     dword [count]
        fild    dword [count]
        fld     st0
        fsincos
        fpatan
        fmul    st0, st0
        fld1
        fsubrp                          ; negative at times, and so a NaN below
        fsqrt
        fxch
        fyl2x
        fstp    dword [value]
        movss   xmm0, [value]
        cvtsi2ss xmm1, dword [count]
        divss   xmm1, xmm0
        sqrtss  xmm1, xmm1
        cvttss2si eax, xmm1
        movd    ebx, xmm1
        xor     eax, [value]
        xor     eax, ebx
        mov     ebx, eax
        bswap   ebx
        xor     ax, bx
        xor     al, ah
        add     al, [es:di]
        stosb
        jmp     pixel

%macro  send 2-*
%assign port %1
%rep    %0 - 1
%rotate 1
        dw      port, %1
%endrep
%endmacro
%macro  opl 2
        dw      388h, 100h | %1
        db      %2
%endmacro

ports:  opl     20h, 0C1h
        opl     23h, 21h
        opl     60h, 0F2h
        opl     63h, 0F1h
        opl     0A0h, 41h
        opl     0B0h, 32h
        send    331h, 3Fh
        send    330h, 0C0h, 48, 0B0h, 10, 20, 90h, 60, 100, 0E0h, 0, 70, 99h, 38, 100
        send    43h, 0B6h
        send    42h, 98h, 0Ah
        send    61h, 3
.end:
count:  dd      0
value:  dd      0
