; A flight through an endless Menger sponge, for a 386 and mode 13h.      nasm tunnel.asm -o tunnel.com
;
; Every pixel of every frame is ray marched, which takes tens of millions of instructions a frame. The camera moves
; a fixed step for each frame, so the speed of the flight is the speed of the CPU, up to the display's 70 Hz.
;
; A coordinate is a signed fraction of one cube of the sponge. It wraps at 32 bits, which repeats the cube for ever.
; A distance is in the same unit, with 16 bits for a cube.

cpu 386
org 100h

WIDTH           equ 320
HEIGHT          equ 200
LEVELS          equ 4                   ; sizes of hole, each a third of the last; each has 64 colours
HOLE            equ 65536 / 6           ; half the width of the largest hole
MAX_STEPS       equ 40
HORIZON         equ 2 * 65536           ; how far a ray goes
FORWARD         equ 24000               ; a ray's Z component, where 32768 is 1
ZOOM            equ 150                 ; its X and Y components for each pixel from the centre
SPEED           equ 200 << 16           ; for each frame
PROBE           equ 16 << 16            ; a small step towards the light

start:  mov     ax, 0013h
        int     10h
        push    0A000h
        pop     es

        mov     dx, 3C8h                ; each tint fades in from black, and pales at its brightest
        xor     ax, ax
        out     dx, al
        inc     dx
        mov     si, tints
.tint:  xor     cx, cx
.shade: xor     bx, bx
.part:  mov     al, [si + bx]
        mul     cl
        shr     ax, 7
        cmp     al, 63
        jbe     .send
        mov     al, 63
.send:  out     dx, al
        inc     bx
        cmp     bx, 3
        jb      .part
        inc     cx
        cmp     cl, 64
        jb      .shade
        add     si, bx
        cmp     si, tints + 3 * LEVELS
        jb      .tint

frame:  add     dword [camera_z], SPEED
        mov     bx, roll
        mov     cl, 8
        call    turn
        mov     bx, sway
        mov     cl, 7
        call    turn

        mov     word [pixel], 0
        mov     dword [row], -(HEIGHT / 2)
.row:   mov     dword [column], -(WIDTH / 2)
.pixel: call    aim
        call    march
        mov     di, [pixel]
        stosb
        mov     [pixel], di
        inc     dword [column]
        cmp     dword [column], WIDTH / 2
        jl      .pixel
        inc     dword [row]
        cmp     dword [row], HEIGHT / 2
        jl      .row

        mov     dx, 3DAh                ; wait for a vertical retrace to begin
.shown: in      al, dx
        test    al, 8
        jnz     .shown
.blank: in      al, dx
        test    al, 8
        jz      .blank

        mov     ah, 01h                 ; any key ends the flight
        int     16h
        jz      frame
        mov     ah, 00h
        int     16h
        mov     ax, 0003h
        int     10h
        ret

; Turns the cosine and sine at BX by 2^-CL radians. Each is updated from the other's newest value, which keeps
; them on a circle.
turn:   mov     eax, [bx + 4]
        sar     eax, cl
        sub     [bx], eax
        mov     eax, [bx]
        sar     eax, cl
        add     [bx + 4], eax
        ret

; Starts the ray for this pixel: its place in ESI, EDI and EBP, and its direction in ray_x and ray_y.
aim:    imul    eax, [column], ZOOM
        imul    ebx, [row], ZOOM * 6 / 5        ; pixels are taller than they are wide
        movsx   esi, word [roll + 2]
        movsx   edi, word [roll + 6]
        mov     ecx, eax
        mov     edx, ebx
        imul    eax, esi
        imul    edx, edi
        sub     eax, edx
        imul    ecx, edi
        imul    ebx, esi
        add     ebx, ecx
        sar     eax, 14
        sar     ebx, 14
        mov     [ray_x], eax
        mov     [ray_y], ebx
        mov     esi, [sway]
        mov     edi, [sway + 4]
        mov     ebp, [camera_z]
        ret

; Follows the ray until it meets the sponge, and gives the colour there in AL.
; Each step is as long as the distance to the nearest wall, so it cannot pass through one.
march:  mov     dword [travelled], 0
        mov     word [steps_left], MAX_STEPS
.step:  call    distance
        mov     edx, [travelled]
        shr     edx, 9                  ; a wall counts as met when it is about a pixel away
        add     edx, 8
        cmp     eax, edx
        jl      shade
        add     eax, edx
        add     [travelled], eax
        add     eax, eax
        mov     edx, [ray_x]
        imul    edx, eax
        add     esi, edx
        mov     edx, [ray_y]
        imul    edx, eax
        add     edi, edx
        imul    eax, FORWARD
        add     ebp, eax
        cmp     dword [travelled], HORIZON
        jae     .dark
        dec     word [steps_left]
        jnz     .step
.dark:  mov     al, 0
        ret

; Gives in AL the colour of the wall that is EAX away. The size of its hole chooses the tint.
shade:  push    word [level]
        push    eax
        add     esi, 2 * PROBE          ; a wall that faces the light is further away after a step towards it
        sub     edi, 3 * PROBE
        sub     ebp, PROBE
        call    distance
        pop     edx
        sub     eax, edx
        add     eax, 100                ; from about 50 to 150
        movzx   edx, word [steps_left]  ; rays take many steps into corners, which are darker
        imul    eax, edx
        mov     edx, HORIZON            ; and so is what is far away
        sub     edx, [travelled]
        shr     edx, 9
        imul    eax, edx
        imul    eax, edx
        shr     eax, 22
        cmp     eax, 63
        jbe     .tint
        mov     al, 63
.tint:  pop     dx
        shl     dl, 6
        add     al, dl
        ret

%macro fold 1                           ; the absolute value, near enough
        mov     edx, %1
        sar     edx, 31
        xor     %1, edx
%endmacro

%macro order 2                          ; the smaller one first
        cmp     %1, %2
        jbe     %%done
        xchg    %1, %2
%%done:
%endmacro

; Gives in EAX the distance from the point ESI, EDI, EBP to the sponge, and in level the size of the hole that it is
; in. A point is in a hole when two of its coordinates are near the middle of the cube, so the median decides.
; Multiplying the coordinates by three leads into the smaller cube that holds the point.
distance:
        mov     eax, esi
        mov     ebx, edi
        mov     ecx, ebp
%assign size 0
%assign scale 1
%rep LEVELS
        fold    eax
        fold    ebx
        fold    ecx
        order   eax, ebx
        order   ebx, ecx
        order   eax, ebx
        mov     edx, ebx
        shr     edx, 16
        sub     edx, HOLE
        imul    edx, -(65536 / scale)
        sar     edx, 16
%if size > 0
        cmp     edx, [room]
        jle     .no_wider_%[size]
%endif
        mov     [room], edx
        mov     word [level], size
.no_wider_%[size]:
%if size < LEVELS - 1
        cmp     dword [room], HOLE / scale / 3  ; no smaller hole has more room than this
        jge     .done
        imul    eax, 3
        imul    ebx, 3
        imul    ecx, 3
%endif
%assign size size + 1
%assign scale scale * 3
%endrep
.done:  mov     eax, [room]
        ret

tints           db 170, 132, 96         ; red, green and blue, where 128 reaches full brightness at the last shade
                db 200, 90, 50
                db 60, 170, 190
                db 70, 110, 220

align 4
roll            dd 1 << 30, 0           ; a cosine and a sine
sway            dd HOLE << 15, 0        ; the camera circles at half the tunnel's width
camera_z        dd 0

section .bss
column          resd 1                  ; from the centre of the screen
row             resd 1
ray_x           resd 1
ray_y           resd 1
travelled       resd 1
room            resd 1
level           resw 1
steps_left      resw 1
pixel           resw 1
