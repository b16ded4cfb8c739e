// The little of Foundation and the runtime that the Objective-C tests use. GNUstep's own headers take seconds to
// compile.
#include <stddef.h>

typedef signed char BOOL;
typedef void (*IMP)(void);
typedef struct objc_method *Method;

#define nil ((id)0)

#ifdef __clang__
__attribute__((objc_root_class))
#endif
@interface NSObject {
    Class isa;
}
+ (id)alloc;
+ (id)new;
+ (Class)class;
+ (Class)superclass;
- (id)init;
- (void)dealloc;
- (Class)class;
- (id)retain;
- (oneway void)release;
- (unsigned long)retainCount;
- (unsigned long)hash;
- (void)addObserver:(id)observer forKeyPath:(id)path options:(unsigned long)options context:(void *)context;
- (void)removeObserver:(id)observer forKeyPath:(id)path;
@end

@interface NSString : NSObject
+ (id)stringWithUTF8String:(const char *)text;
- (unsigned long)length;
@end

@interface NSAutoreleasePool : NSObject
@end

Class objc_getClass(const char *name);
Class objc_allocateClassPair(Class superclass, const char *name, size_t extra);
void objc_registerClassPair(Class cls);
BOOL class_addMethod(Class cls, SEL selector, IMP code, const char *types);
Method class_getInstanceMethod(Class cls, SEL selector);
IMP method_getImplementation(Method method);
IMP method_setImplementation(Method method, IMP code);
