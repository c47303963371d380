; Takes hold of all that DOS keeps for a program, waits for a key, and then uses each thing and prints what it finds.
        org     100h
        mov     sp, stack_top
        mov     ah, 4Ah                 ; leave room for a child
        mov     bx, 200h
        int     21h
        mov     ax, 3D00h               ; a file that is half read
        mov     dx, data_name
        int     21h
        mov     [input], ax
        call    read_four
        mov     ah, 3Ch                 ; a file that is half written
        xor     cx, cx
        mov     dx, output_name
        int     21h
        mov     [output], ax
        call    write_four
        mov     ah, 0Fh                 ; an FCB
        mov     dx, fcb
        int     21h
        mov     word [fcb + 14], 4
        mov     ah, 4Eh                 ; a search that has found the first of two
        xor     cx, cx
        mov     dx, pattern
        int     21h
        mov     ax, 4310h               ; an XMS block
        int     2Fh
        mov     [xms], bx
        mov     [xms + 2], es
        mov     ah, 9
        mov     dx, 1
        call    far [xms]
        mov     [store + 10], dx
        mov     [fetch + 4], dx
        mov     [store + 8], cs
        mov     [fetch + 14], cs
        mov     ah, 0Bh
        mov     si, store
        call    far [xms]
        mov     ah, 43h                 ; an EMS page that is not mapped
        mov     bx, 2
        int     67h
        mov     [ems], dx
        xor     bx, bx
        call    map
        mov     dword [es:0], 'ems '
        mov     bx, 1
        call    map
        mov     ah, 3Bh                 ; a current folder
        mov     dx, folder
        int     21h

        mov     ah, 8
        int     21h

        call    read_four
        call    write_four
        call    print_four
        mov     ah, 4Fh
        int     21h
        mov     eax, [80h + 30]
        mov     [buffer], eax
        call    print_four
        mov     ah, 1Ah
        mov     dx, buffer
        int     21h
        mov     ah, 14h
        mov     dx, fcb
        int     21h
        call    print_four
        mov     ah, 0Bh
        mov     si, fetch
        call    far [xms]
        call    print_four
        xor     bx, bx
        call    map
        mov     eax, [es:0]
        mov     [buffer], eax
        call    print_four
        mov     ah, 47h
        mov     dl, 0
        mov     si, buffer
        int     21h
        call    print_four
        mov     ax, 4C05h
        int     21h

map:    mov     ax, 4400h
        mov     dx, [ems]
        int     67h
        mov     ah, 41h
        int     67h
        mov     es, bx
        ret

read_four:
        mov     ah, 3Fh
        mov     bx, [input]
        jmp     transfer
write_four:
        mov     ah, 40h
        mov     bx, [output]
        jmp     transfer
print_four:
        mov     ah, 40h
        mov     bx, 1
transfer:
        mov     cx, 4
        mov     dx, buffer
        int     21h
        ret

data_name:      db 'ONE.TXT', 0
output_name:    db 'OUT.DAT', 0
pattern:        db '*.TXT', 0
folder:         db 'SUBS', 0
text:           db 'xms '
fcb:            db 0, 'TWO     TXT'
                times 25 db 0
store:          dd 4
                dw 0, text, 0, 0, 0, 0
fetch:          dd 4
                dw 0, 0, 0, 0, buffer, 0

        section .bss
input:  resw    1
output: resw    1
ems:    resw    1
xms:    resd    1
buffer: resb    64
        resb    512
stack_top:
