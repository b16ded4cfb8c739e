// Declarations that stand for the framework when Mach-O fixtures are compiled.
#pragma clang assume_nonnull begin

__attribute__((objc_root_class))
@interface NSObject {
    Class isa;
}
+ (instancetype)alloc;
- (instancetype)init;
@end

@interface UIView : NSObject
- (void)layoutSubviews;
- (void)obscureMethod;
- (void)otherObscureMethod;
@end

#pragma clang assume_nonnull end
