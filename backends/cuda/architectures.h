/* Which GPUs this build has kernels for. An architecture is a compute capability: 86 for 8.6. */
#ifndef SAMEBITS_BACKENDS_CUDA_ARCHITECTURES_H
#define SAMEBITS_BACKENDS_CUDA_ARCHITECTURES_H

enum { OLDEST_ARCHITECTURE = 75, MAX_ARCHITECTURES = 32, EXPLANATION_SIZE = 224 };

typedef struct Architectures {
    int machine_code[MAX_ARCHITECTURES]; /* oldest first; 0 after the last */
    int ptx;                             /* the driver compiles it for that GPU or any newer one */
} Architectures;

/* What the kernels were compiled for. Only tests change it, to stand for another build. */
extern Architectures cuda_architectures;

/* The architecture whose code the driver will pick for a GPU, or 0 if none can run there.
 * `driver_version` is cuDriverGetVersion's. */
int architecture_for(int gpu, int driver_version);

/* Writes why none can, and the cure, as words that follow the GPU's name. */
void architecture_explain(int gpu, int driver_version, char text[EXPLANATION_SIZE]);

#endif
