//go:build gc && !purego

#include "go_asm.h"
#include "textflag.h"

// A frame pointer points at the caller's own, and the return address follows that.
TEXT ·returnAddresses(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ into+0(FP), DI
	MOVQ TLS, DX
	MOVQ 0(DX)(TLS*1), DX // the goroutine, which begins with its stack's bounds
	MOVQ 8(DX), DX
	SUBQ $16, DX          // the highest place for a frame pointer
	MOVQ SP, BX           // the frame before
	MOVQ BP, SI
	XORQ AX, AX

next:
	CMPQ  SI, BX
	JLS   lost
	CMPQ  SI, DX
	JHI   lost
	CMPQ  AX, $const_MaxDepth
	JEQ   lost
	MOVQ  8(SI), CX
	MOVQ  CX, (DI)(AX*8)
	INCQ  AX
	MOVQ  SI, BX
	MOVQ  (SI), SI
	TESTQ SI, SI
	JNE   next
	MOVQ  AX, ret+8(FP)
	RET

lost:
	MOVQ $0, ret+8(FP)
	RET
